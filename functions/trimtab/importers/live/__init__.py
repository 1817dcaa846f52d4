"""A spec for what an account already holds. It only reads."""
