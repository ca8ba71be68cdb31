"""What `skipflow_plus` adds to SkipFlow: a ridge model on features, and guards against gaming."""
