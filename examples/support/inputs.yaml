company: Example Home
customer: C-0417
vip: true
question: |-
  我刚拆开包裹，东西是裂的，还漏水！照片附上了，我要退款。
  It arrived cracked and it is leaking. How much will you refund?
policy: [policy.md]
orders: [orders.csv]
photo: [photo.jpg]
history:
  - role: user
    content: 你好，我想问一下订单 A-1742，上周下的单，到现在还没有收到，能帮我查查吗？
  - role: assistant
    content: 您好，已经为您查到了。包裹昨天离开分拨中心，按照目前的进度，预计后天送到您登记的地址。
  - role: user
    content: Thanks. I am away on weekdays, though. Can the courier leave it somewhere safe if nobody answers the door?
  - role: assistant
    content: Yes. The courier can put it in the locker at the entrance of your building, and you will get a code by text message.
  - role: user
    content: 自提柜可以放多久？我这周出差，可能要到周六晚上才能回来。
  - role: assistant
    content: 自提柜可以保留七十二小时。超过时间包裹会退回站点，您可以免费预约第二次派送。
  - role: user
    content: "While I have you: does the rice cooker that I bought in spring have a delay timer? I have lost the manual."
  - role: assistant
    content: It does. Hold the menu button for three seconds, then set the hours with the arrows. The manual is also in the app.
  - role: user
    content: 好的。另外我们办公室想再买几台台灯，数量多的话有没有优惠？
  - role: assistant
    content: 采购五十件以上可以申请企业价格。数量较少的话，可以留意每月初发放的优惠券。
  - role: user
    content: We only need about eight, so the coupon will have to do. Can I use two coupons if I split the basket?
  - role: assistant
    content: Each basket takes one coupon, so two baskets can take two. Both need to be over 99 to keep free delivery.
  - role: user
    content: 发票可以开公司抬头吗？之前有几张开成个人的了，财务那边不收。
  - role: assistant
    content: 可以的。开具后九十天内可以更正一次抬头和税号，在应用的发票页面提交就行。
  - role: user
    content: I found the page, but one of them is greyed out and I cannot press the button. What does that mean?
  - role: assistant
    content: A grey entry is older than ninety days or has been corrected once already. I can send you a statement for it.
  - role: user
    content: 那就麻烦你发一份对账单吧，发到我账户里留的那个邮箱就可以。
  - role: assistant
    content: 好的，对账单会在今天下班前发出。如果收件箱里没有，请留意一下垃圾邮件文件夹。
  - role: user
    content: It came through, thank you. How many points do I have at the moment, and when do they run out?
  - role: assistant
    content: You can see the balance under Membership in the app. Points earned this year last until the end of next year.
  - role: user
    content: 积分能不能转给家里人用？我妈妈也有一个账户，她买东西比较多。
  - role: assistant
    content: 抱歉，积分不能转让。不过您可以用积分兑换礼品卡，礼品卡是可以送给家人的。
  - role: user
    content: That is a good idea. Does a gift card have to be spent all at once, or can she keep the rest for later?
  - role: assistant
    content: She can spend it in parts over three years. If she links it to her account, it can be frozen if it gets lost.
  - role: user
    content: 我看到空气净化器这两天在做活动，我上个月买的，可以退差价吗？
  - role: assistant
    content: 价格保护的期限是购买后七天，上个月的订单已经超过期限了，非常抱歉。
  - role: user
    content: Never mind. How often should its filter be changed? The light went orange yesterday evening.
  - role: assistant
    content: Orange means about two weeks are left. With daily use a filter lasts six months, and less in a dusty season.
  - role: user
    content: 滤芯可以订阅吗？我总是忘记买，每次都是亮红灯了才想起来。
  - role: assistant
    content: 目前还不能订阅，但您可以在应用里打开耗材提醒，到期前两周会收到通知。
  - role: user
    content: "I have switched that on. One more thing: I am moving in March. Will my saved addresses update by themselves?"
  - role: assistant
    content: They will not. Add the new address and mark it as the default. Parcels that are not yet packed can be changed too.
  - role: user
    content: 搬家的时候旧洗衣机想处理掉，你们可以上门回收吗？
  - role: assistant
    content: 如果您购买了新的大家电，配送时可以顺便回收旧机。请提前排空并断开水电。
  - role: user
    content: Good to know. The tracking page now says that my parcel is out for delivery. Is there a time slot?
  - role: assistant
    content: The courier expects to reach your street between two and five this afternoon, and will ring before coming up.
  - role: user
    content: 快递员刚才打电话了，说已经放进自提柜，我让同事帮忙去取。
  - role: assistant
    content: 好的。请把取件码发给您的同事，取件时不需要出示其他证件。
  - role: user
    content: My colleague has picked it up and left it on my desk. I will open it when I am back tomorrow.
  - role: assistant
    content: Glad that it reached you. If anything is not as it should be when you open it, just write here.
