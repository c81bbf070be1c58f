"""A problem set on paper: the statements, each student's numbers, and the answer key."""
