"""Getting the answers out of a submission, by running it or from what it has saved."""
