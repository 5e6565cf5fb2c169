"""Stan beside JAGS: do they agree, and at what cost?"""
