"""The pages under docs/reference/, drawn from the code that they describe."""
