"""Case generators, one file for each family of ops. Every file here is found by itself."""
