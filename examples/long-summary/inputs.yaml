document: [../support/policy.md]
