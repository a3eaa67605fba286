"""The spec: its models, and the checks that need no grid."""
