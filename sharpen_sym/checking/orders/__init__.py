"""Claims with O(...): whether the error stays within a multiple of it."""
