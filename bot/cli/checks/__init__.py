"""What `mnemobot doctor` looks at, and `mnemobot setup` as each value is entered."""
