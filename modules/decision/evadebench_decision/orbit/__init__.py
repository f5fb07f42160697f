"""The active-defence paper's engagement: a target and its defender against an interceptor."""
