prompt: |
  inputs: {zip: string, version: string, v: json, d: {type: string, default: 1.50}}
  sections: [{text: "{{ zip }} {{ version }} {{ v }} {{ d }}"}]
inputs: |
  zip: 02134
  version: 2.10
  v: [94001112025558428742, 02134, no, 0x1F, 1_000, 12e4567, 0.1, -7, True, "\ud83d\ude00"]
expect: |
  [user]
  02134 2.10 ["94001112025558428742","02134","no","0x1F","1_000","12e4567",0.1,-7,true,"😀"] 1.50
