team: engineering
question: My laptop was stolen. Who do I tell?
# Real vectors have hundreds of dimensions. These three stand for security, money and leave.
question_vector: [0.9, 0.2, 0.0]
found:
  - source: expenses.md
    locator: section:4
    text: A laptop may be replaced every three years. Order it through the purchasing portal.
    fields: {audience: everyone}
    vector: [0.3, 0.9, 0.0]
  - source: security.md
    locator: section:2
    text: Report a lost or missing device to the security desk within one hour, on extension 4400.
    fields: {audience: everyone}
    vector: [1.0, 0.1, 0.0]
  - source: security.md
    locator: section:9
    text: After a theft, the desk wipes the device and revokes its keys. Engineers also rotate their tokens.
    fields: {audience: engineering}
    vector: [0.8, 0.0, 0.2]
  - source: insurance.md
    locator: section:1
    text: Claims for stolen equipment are settled at book value, under policy 77-1042.
    fields: {audience: finance}
    vector: [0.6, 0.7, 0.0]
  - source: leave.md
    locator: section:3
    text: Give two weeks' notice of a holiday.
    fields: {audience: everyone}
    vector: [0.0, 0.1, 1.0]
