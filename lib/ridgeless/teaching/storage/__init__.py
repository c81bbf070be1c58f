"""What an output directory keeps between runs."""
