text: This customer is a gold member of {{ company }}. Offer collection from their door.
