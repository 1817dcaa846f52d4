"""All the deciding, and no I/O."""
