reader: {team: Finance, wants: a short answer with sources}
region: North
now: 2027-01-04T09:30:00
question: Why did heater sales in the North fall in November?
reports: [review.pdf, minutes.docx]
sales: [sales.xlsx]
