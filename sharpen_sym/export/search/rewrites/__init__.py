"""Forms that equal a given one."""
