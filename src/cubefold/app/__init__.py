"""The labelling page: its server, and the files that the browser runs."""
