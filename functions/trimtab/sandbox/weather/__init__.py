"""What makes real AWS rough: stale reads, rate limits, rights that come late, and CloudTrail's delays."""
