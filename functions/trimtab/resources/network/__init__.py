"""Security groups, and the parts of a VPC that a spec refers to."""
