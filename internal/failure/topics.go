package failure

import "regexp"

// topic is a subject and a complaint about it. Providers keep rewording their
// errors, but seldom leave out either, so topics catch what no phrase does.
type topic struct {
	class              Class
	subject, complaint func() *regexp.Regexp
	// unless rules the topic out, if set.
	unless func() *regexp.Regexp
}

const tooMuch = `exceed|overflow|too (?:long|large|big|many|much)|(?:longer|larger|greater|more) than|>|must be (?:<|less|at most)|over the`

// topics read the output of words. The first that fits counts.
var topics = []topic{
	{
		class:     Context,
		subject:   lazy(`context (?:length|window|size|limit|budget)`, `\bn ctx\b`, `(?:model|sequence) len`, `上下文`),
		complaint: lazy(tooMuch, `not enough|\bonly\b|\bbut\b|\bfull\b|\bfit\b|reached|shorte[nr]|reduce|超|过长|压缩`),
	},
	{
		class: Context,
		subject: lazy(`\b(?:prompt|inputs?|messages|conversation|history|total|request)\b[^.]{0,50}\b(?:tokens?|bytes|characters)\b`,
			`\btokens\b[^.]{0,30}\b(?:prompt|input)`, `\b(?:prompt|input|content|conversation|query) (?:length|size)`, `string too long`, `输入`),
		complaint: lazy(tooMuch, `only supports`, `超过|超出|过长`),
		unless:    lazy(`(?:per|/) ?(?:sec|min|hour|day)`, `\bimage (?:exceeds|size)`, "^[^`]*`max new tokens` must", `output token max`, `max (?:completion |output )?tokens is too large`),
	},
	{
		class: Billing,
		subject: lazy(`\b(?:credits?|balance|funds|wallet|subscription|billing|payment|invoices?|extra usage|usage allocation|paid plan|free tier)\b`,
			`余额|账单|订阅`),
		complaint: lazy(`\b(?:add|buy|purchase|top ?up|refill|renew|upgrade|requires?|required|to pay|unpaid|empty|cap|capped|disabled|no longer|run out|ran out)\b`,
			`(?:not|n't) (?:have|include|available|supported|enabled|active)`, `不足|用尽|过期`),
		unless: lazy(`subscription key`),
	},
	{
		class: UsageLimit,
		subject: lazy(`\b(?:quota|allowance|allocation|usage|free tier|request rate|high frequency)\b`, `(?:organi[sz]ation|account|plan|tier) limit`,
			`(?:calls|requests|messages|tokens) ?(?:per|/|an?) ?(?:sec|min|hour|day|week|month)`, `用量|配额|额度|请求`),
		complaint: lazy(`exceed|exhaust|reached|used (?:up|your|all)|limited|too (?:high|fast|quickly)|detected|上限|用完|用尽|频繁|过多|过快`),
		unless:    lazy(`\b(?:memory|disk|cpu|storage)\b`, `超时`),
	},
	{
		class:   Overloaded,
		subject: lazy(`\b(?:traffic|demand|load|capacity|workers?|replicas?|channels?|slots?|resources|queue|upstream|servers?|backends?)\b`, `服务|模型|渠道`),
		complaint: lazy(`more \w+ than`, `high volume`, `\ball\b[^.]{0,30} in use`, `\b(?:saturated|busy|congested|overwhelmed|surge|spike)\b`, `\bno (?:\w+ )?available`,
			`(?:not (?:have )?|in)sufficient (?:resources|capacity)`, `拥挤|饱和|过载|无可用`),
	},
	{
		class:     Auth,
		subject:   lazy(`\b(?:api ?key|subscription key|jwt|credentials?)\b`, `\b(?:your account|account) (?:is|was|has|deactivated)`, `密钥|令牌`),
		complaint: lazy(`\b(?:wrong|invalid|incorrect|expired|disabled|deleted|blocked|banned|deactivated|suspended|on hold|rejected)\b`, `无效|错误|过期`),
	},
}

func classOfTopic(w string) Class {
	for _, t := range topics {
		if t.subject().MatchString(w) && t.complaint().MatchString(w) && (t.unless == nil || !t.unless().MatchString(w)) {
			return t.class
		}
	}
	return Other
}
