question: How soon must I hand in a receipt?
documents: [handbook.md]
