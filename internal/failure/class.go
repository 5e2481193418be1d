package failure

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// statusOverloaded is Anthropic's own status for a shortage of capacity.
const statusOverloaded = 529

// classOf tries the most particular signs first: errors borrow each other's words,
// so an empty balance comes as a "rate_limit_error" and a limit links to billing.
func classOf(text string, status int, now time.Time) Class {
	w := words(text)
	timed := func() bool { return !resetIn(gatewayNote().ReplaceAllString(text, ""), now).IsZero() }
	switch {
	case toolHost().MatchString(text), notTheModel().MatchString(w):
		return Other
	case warning().MatchString(w) && !spent().MatchString(w) && status != http.StatusTooManyRequests:
		return Other
	case unpaid().MatchString(w):
		return Billing
	case tooLarge().MatchString(w) && !busy().MatchString(w) && status != http.StatusPaymentRequired, overAllowance(w):
		return Context
	case outOfCredit().MatchString(w), checkPlan().MatchString(w) && !borrowsBillingWords().MatchString(text):
		if timed() {
			return UsageLimit
		}
		return Billing
	case spent().MatchString(w) && !theirLimit().MatchString(w):
		return UsageLimit
	case busy().MatchString(w), theirLimit().MatchString(w):
		return Overloaded
	case throttled().MatchString(w), someLimit().MatchString(w) && timed():
		return UsageLimit
	case refused().MatchString(w):
		return Auth
	}
	return classOfUnknownWords(w, status)
}

func classOfUnknownWords(w string, status int) Class {
	byStatus, byTopic := classOfStatuses(w, status), classOfTopic(w)
	switch {
	case byStatus == Auth && (byTopic == Billing || byTopic == UsageLimit): // 401 and 403 refuse more than a key
		return byTopic
	case byStatus == Auth && policy().MatchString(w):
		return Other
	case byStatus != Other:
		return byStatus
	case byTopic != Other:
		return byTopic
	case unavailable().MatchString(w):
		return Overloaded
	}
	return Other
}

// classOfStatuses prefers the innermost status, which is the provider's and is quoted last.
func classOfStatuses(w string, status int) Class {
	for _, m := range slices.Backward(quotedStatus().FindAllStringSubmatch(w, -1)) {
		code, _ := strconv.Atoi(strings.Join(m[1:], "")) // one group matched, three digits
		if class := classOfStatus(code); class != Other {
			return class
		}
	}
	return classOfStatus(status)
}

func classOfStatus(status int) Class {
	switch status {
	case http.StatusTooManyRequests:
		return UsageLimit
	case http.StatusPaymentRequired:
		return Billing
	case http.StatusUnauthorized, http.StatusForbidden:
		return Auth
	case http.StatusRequestEntityTooLarge:
		return Context
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, statusOverloaded:
		return Overloaded
	}
	return Other
}

// overAllowance reports whether one request asks for more tokens than a whole window allows.
func overAllowance(w string) bool {
	m := tokenSums().FindStringSubmatch(w)
	if m == nil {
		return false
	}
	limit, _ := strconv.Atoi(m[1]) // at most nine digits
	requested, _ := strconv.Atoi(m[2])
	return limit > 0 && requested > limit
}

// These read the text as it came.
var (
	toolHost    = lazy(`api\.github\.com/(?:search|repos|graphql|orgs|users)`, `registry-1\.docker\.io`, `registry\.npmjs\.org`)
	gatewayNote = lazy(`(?i)\(reset after [^)]*\)`)
	// Google and Alibaba word a passing limit exactly as OpenAI words an empty balance.
	borrowsBillingWords = lazy(`(?i)google|gemini|vertex|resource.?exhausted|aliyun|alibaba|dashscope|throttl|allocated quota|(?:token|rate)-limit`)
)

// allowance names what a provider meters.
const allowance = `(?:usage|session|hourly|daily|weekly|monthly|\d+ ?(?:h|hours?|days?)|opus|sonnet|plan|free|messages?|requests?|premium)`

// These read the output of words.
var (
	notTheModel = lazy(
		`\bmcp (?:error|tool|server)`, `\btool (?:use|call|execution) (?:error|failed)`, `error (?:executing|calling|running) tool`,
		`api rate limit (?:already )?exceeded for (?:user|installation|\d)`, `secondary rate limit`, `pull rate limit`,
		`git ?hub api rate limit`, `\bnpm (?:err|error)\b`, `disk quota`, `\bebusy\b`, `^file content `, `\bedquot\b`, `(?:file size|tool calls?) limit`, `is not (?:a function|defined)`, `no overload match`,
		`\bweb ?(?:fetch|search) (?:tool|failed|error)`,
	)
	warning = lazy(
		`\b(?:used|at|reached|consumed) (?:over |about |more than )?\d{1,2}(?:\.\d+)? ?% of`, `\b[1-9]\d?% [^.]{0,40}(?:left|remaining)`,
		`\b[1-9]\d?% used`, `\b(?:approaching|nearing|close to|about to (?:hit|reach))\b[^.]{0,40}(?:limit|quota)`,
		`allowed warning`, `now using (?:extra usage|overage)`,
	)
	// unpaid is money owed, whatever time the text goes on to name.
	unpaid = lazy(
		`insufficient (?:account |user |credit )?(?:balance|credits?|funds)`, `not enough (?:credits?|balance|funds)`,
		`(?:balance|credits?) (?:is |are |has been |have been )?(?:too low|insufficient|not enough|depleted|negative)`,
		`(?:requires?|needs?) more credits`, `(?:negative|exhausted) (?:credit )?balance`, `positive (?:credit )?balance`,
		`billing (?:error|hard limit|not active|disabled|issue|to be enabled)`, `billing (?:account )?(?:is |has been )?(?:not enabled|disabled|closed)`,
		`usage not included`, `no payment method`, `payment (?:method )?(?:failed|declined|is required|is overdue)`,
		`unpaid invoice`, `past due`, `arrear`, `overdue`, `please (?:recharge|top up)`, `account is not active`, `account is in good standing`,
		`free tier only`, `deactivated workspace`, `limit is (?:set to )?\$0(?:$|[^.\d])`,
		`(?:subscription|plan|package|trial) (?:has |is |was |has been )?(?:expired|ended|inactive|lapsed|cancell?ed|suspended)`,
		`balance (?:is|of) \W?0(?:\.0+)?(?:$|[^.\d]|\.(?:$|\D))`, `credit card (?:\w+ ){0,2}(?:required|declined)`, `requires? a (?:valid )?credit card`,
		`余额不足`, `欠费`, `请充值`, `额度不足`, `套餐已到期`,
	)
	// outOfCredit is an allowance that money would extend: a limit if it says when it comes back.
	outOfCredit = lazy(
		`out of (?:\w+ )?(?:extra usage|credits?|funds)`, `(?:extra usage|usage credits) (?:is |are )?required`, `draw from (?:your )?extra usage`,
		`(?:no|have any|used all(?: \w+){0,3}) credits`, `credits? (?:\w+ ){0,2}exhausted`, `payment required`,
		`spend(?:ing)? (?:limit|cap)`, `budget (?:has been |limit )?(?:exceeded|exhausted|reached)`, `exceeded (?:\w+ )?budget`,
		`key limit exceeded`, `credit limit`, `to use [^.]{0,60}upgrade to`, `requires? an? (?:paid|active) (?:plan|subscription|account)`,
		`upgrade to a paid account`, `insufficient user quota`, `(?:depleted|exhausted|exceeded|used up) (?:\w+ ){0,3}credits`,
		`(?:plan|subscription) does(?: not|n't) (?:\w+ )?include`, `not (?:available|included) (?:with|on|in) (?:your|the) (?:\w+ ){0,2}(?:plan|subscription)`,
	)
	checkPlan = lazy(`check your plan and billing`, `exceeded (?:your )?current quota`, `insufficient quota`)
	tooLarge  = lazy(
		`(?:prompt|input|request|messages?|conversation|context|payload|request body|request entity) (?:is |was |are )?too (?:long|large|big)`,
		`context (?:length|window|size|limit) (?:\w+ ){0,2}(?:exceeded|reached|full|overflow)`, `context (?:window )?overflow`,
		`(?:exceed\w*|longer than|larger than|greater than|reached|room in) [^.]{0,50}context (?:length|window|size|limit)`,
		`maximum (?:context|prompt|input) (?:length|size)`, `max(?:imum)? prompt tokens exceeded`, `reduce the length of the (?:messages|prompt)`,
		`(?:input|prompt) (?:token count|tokens|length)[^.]{0,30} exceeds?`, `exceeded model token limit`, `tokens limit reached`,
		`range of input length`, `max tokens must be at least 1, got +[1-9]`, `space in the kv cache`, `prompt exceeds max`, `too large for model`, `too many (?:input|prompt) tokens`,
		`total (?:\w+ ){0,2}tokens[^.]{0,30} exceeds? (?:the )?max`, `request exceeds the max[^.]{0,30}(?:bytes|size)`,
		`(?:conversation|message|prompt) (?:has |will )?(?:reached|exceeds?) (?:its|the) (?:maximum length|length limit)`, `上下文[^。]{0,10}(?:超|过长)`,
	)
	tokenSums = lazy(`tokens per [^.]{0,30}limit:? (\d{1,9}), (?:used:? \d+, )?requested:? ~?(\d{1,9})\b`)
	spent     = lazy(
		`(?:hit|reached|exceeded|exhausted|used up) your (?:[\w'()]+(?:\.\d+)? ){0,5}(?:limits?|quota|capacity|allowance|allocation|usage)`,
		allowance+` (?:usage )?(?:limit|quota|cap|allowance) (?:has been |was |is )?(?:reached|exceeded|exhausted|hit)`,
		`(?:hit|reached|exceeded|exhausted) (?:the |its |their )?(?:\w+ ){0,2}`+allowance+` (?:usage )?(?:limit|quota|cap|allowance)`,
		`\b(?:no|0) (?:\w+ )?(?:messages|requests|prompts) (?:left|remaining)`, `out of (?:\w+ )?(?:messages|requests|prompts)\b`,
		`usage limit error`, `quota (?:will )?resets?\b`, `使用上限`, `限额`,
	)
	busy = lazy(
		`overload`, `not your usage limit`, `queue (?:is )?full`,
		`\b(?:at|over|no|out of|insufficient|reached|full|max(?:imum)?) capacity`, `capacity (?:exhausted|exceeded|constraints|limit)`,
		`(?:high|heavy|unusual) (?:demand|load|traffic)`, `(?:server|service|system|model|engine)s? (?:is |are )?(?:\w+ )?busy`,
		`负载`, `繁忙`, `访问量过大`,
	)
	// theirLimit is worded as the person's limit, but is that of the provider's own machines.
	theirLimit = lazy(`\b(?:worker|server|system|engine) (?:\w+ ){0,3}limit (?:reached|exceeded)`,
		`(?:we're|we are|(?:server|service|system)s? (?:is|are)) (?:\w+ )?(?:processing|receiving|getting|handling) too many`)
	throttled = lazy(
		`rate ?limit`, `too many (?:\w+ )?requests`, `too many concurrent`, `requests too (?:quickly|fast|frequently|often)`,
		`\bmax(?:imum)? [rt]p[md]\b`, `too many tokens(?:, please wait| per)`, `throttl`, `usage (?:limit|exceeded)`,
		`resource (?:has been )?exhausted`, `quota (?:\w+ ){0,2}(?:exceeded|exhausted|reached)`, `(?:exceeded|exhausted|reached|out of|no) (?:\w+ ){0,3}quota`,
		`(?:tokens|requests) per (?:second|min|hour|day)`, `\b[rt]p[md] limit`, `cooling down`, `model cooldown`, `no deployments available`,
		`concurren\w+ (?:\w+ )?limit`, `high concurrency`, `频率`, `限流`, `速率限制`, `并发数过高`,
	)
	someLimit = lazy(`\b(?:limits?|quota|cap|allowance|usage)\b`)
	refused   = lazy(
		`authenticat\w+ (?:error|fail|required|is required|expired)`, `failed to authenticate`, `unauthenticated`, `unauthori[sz]ed`,
		`not (?:logged|signed) in`, `not authenticated`, `auth required`, `run \W?(?:\w+ )?(?:auth )?/?login`, `login (?:required|expired|failed)`,
		`(?:please|must|need to) (?:re ?)?(?:log ?in|sign ?in|authenticate)`, `(?:log|sign) ?in again`,
		`(?:invalid|incorrect|missing|expired|revoked|no|bad) (?:\w+ ){0,2}(?:api ?key|credentials?|authentication|bearer token|access token|auth token)`,
		`(?:api ?key|credentials?|(?:auth|oauth|access|refresh|security|bearer) token)[^.]{0,30}(?:invalid|not valid|expired|revoked|missing|not found|not set|leaked|already used)`,
		`(?:sso|login|auth\w*|your) session[^.]{0,40} expired`, `(?:log|sign) ?in to continue`, `invalid token\W*$`, `set an auth method`,
		`(?:n't|not) (?:provide|load|find|set) (?:\w+ ){0,2}(?:api ?key|credentials)`, `api ?key (?:header )?(?:is )?required`,
		`token (?:has |is |has been )?(?:expired|revoked|invalidated)`, `invalid grant`, `could not be refreshed`, `permission error`,
		`(?:organization|account) has been (?:disabled|suspended|deactivated)`, `无效的令牌`, `令牌已过期`, `身份验证失败`,
	)
	unavailable = lazy(`service (?:is )?(?:\w+ )?unavailable`, `temporarily (?:unavailable|unable)`, `bad gateway`, `gateway time ?out`, `no healthy upstream`, `model not ready`,
		`(?:^|[":] ?)loading model\W*$`, `"loading model"`, `model \S* ?is (?:\w+ )?(?:loading|warming up|starting)`)
	// policy is a refusal of what was asked, or of where from, which no other key mends.
	policy = lazy(`moderation|flagged|content (?:policy|filter)|guardrail|safety (?:system|check)|usage guidelines`, `(?:country|region|territory|location)[^.]{0,30}not supported`, `unsupported (?:country|region)`)
	// A number counts as a status only where one is expected: 429 is also a line and a count of tokens.
	quotedStatus = lazy(`(?:^|\b(?:status|code|error|http(?:/[\d.]+)?)["':= (]{1,4})([45]\d\d)(?:$|[^\w.]|\.(?:$|\D))`, `[\[(]([45]\d\d)[\])]`)

	dropped = lazy(
		`\b(?:econn(?:refused|reset|aborted)|etimedout|epipe|enetunreach|enetdown|ehostunreach|enotfound|eai again|und err \w+)\b`,
		`(?:connection|socket|stream|websocket) (?:was |has been |is )?(?:refused|reset|closed|lost|aborted|dropped|error|failed|failure|interrupted|terminated|disconnected|ended|cut|hang up|idle timeout)`,
		`(?:unable to|failed to|could not|couldn't|cannot|can't) (?:connect|reach)`, `broken pipe`, `unexpected eof`, `: eof$`, `^eof$`,
		`(?:request|connection|connect|read|operation|stream|response|handshake|headers|body|i/o|api) (?:has )?(?:timed out|timeout)`,
		`deadline exceeded`, `timeout (?:awaiting|exceeded|error|waiting)`, `no such host`, `no route to host`, `name resolution`,
		`network (?:is )?(?:error|unreachable|down)`, `fetch failed`, `error sending request`, `error decoding response body`,
		`premature close`, `other side closed`, `closed (?:the |network |idle )?connection`, `server disconnected`, `incomplete (?:chunked )?read`,
		`\bgoaway\b`, `upstream connect error`, `cut short`, `type error: terminated`, `api error: terminated`,
	)
	// A retry cannot mend these, though they are worded as failures to connect.
	notDropped = lazy(`certificate`, `x509`, `unsupported protocol`, `context canceled`, `\bmcp (?:error|server)`)
)
