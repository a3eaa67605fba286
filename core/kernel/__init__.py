"""What the studies' loops are made of. Running this code writes a kernel."""
