"""What Python programs call, and the commands too. `skipflow_tf` itself exports these names."""
