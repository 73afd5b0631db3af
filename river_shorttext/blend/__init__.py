"""The mixer that blends the experts, the guards around it, and the kernel that runs them all."""
