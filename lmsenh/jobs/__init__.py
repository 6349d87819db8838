"""Work that is split over jobs, resumes after a crash, and is never answered with a stale result."""
