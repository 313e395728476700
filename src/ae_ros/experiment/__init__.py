"""The paper's sensory channel expansion experiment (section IV)."""
