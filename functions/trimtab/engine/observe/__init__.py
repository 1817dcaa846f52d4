"""All the reading of AWS, and no decision."""
