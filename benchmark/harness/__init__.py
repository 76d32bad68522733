"""Running detectors: each in a process of its own, and only where a result is missing."""
