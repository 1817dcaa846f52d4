"""Hosted zones, records and health checks."""
