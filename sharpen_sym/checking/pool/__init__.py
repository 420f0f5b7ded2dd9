"""Worker processes, in which claims are judged side by side and a hang can be ended."""
