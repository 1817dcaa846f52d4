"""Certificates that ACM issues at our request, and the records that validate them."""
