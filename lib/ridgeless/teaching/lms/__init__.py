"""A course site's files: its download, its roster, and what goes back to it."""
