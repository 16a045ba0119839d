"""Runs in turn: experiments, capacity searches and demos."""
