"""Train deep belief networks, and measure their layers."""
