album:
  title: 夜航
  release: 2027-03-12
  tracks:
    - {title: 离岸, public: true}
    - {title: 灯塔以北, public: true}
    - {title: 潮汐表, public: false}
plan: [plan.md]
cover: [cover.png]
request: 请为预售开启当天写一条社交媒体文案。
