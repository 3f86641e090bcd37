"""The episodic tier: recording tasks, notes and chat turns."""
