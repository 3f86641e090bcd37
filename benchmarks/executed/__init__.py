"""A benchmark that executes: real tasks in scratch projects, each tried twice by a scripted agent."""
