"""What plays a kernel's routines on a device."""
