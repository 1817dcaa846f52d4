"""Carries out one stage of a plan: write, wait or retire."""
