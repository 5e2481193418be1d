package failure

import (
	"strings"
	"time"
	_ "time/tzdata" // messages name zones, and containers often have no zone files
)

var (
	zoneOffset = lazy(`(?i)^[(\[]?(?:UTC|GMT)? ?([+-])(\d\d?)(?::?(\d\d))?\b[)\]]?`)
	zoneName   = lazy(`^[(\[]?([A-Z]ST\d[A-Z]DT|[A-Za-z]+(?i: european)?(?:/[A-Za-z][\w+-]*){0,2})(?i: (?:standard |daylight |summer )?time)?[)\]]?`)
)

// parseZone reads the zone that s begins with, and returns it with the rest of s.
// It returns nil and all of s if there is none.
func parseZone(s string, now time.Time) (*time.Location, string) {
	if m := zoneOffset().FindStringSubmatch(s); m != nil && number(m[2]) <= 14 {
		seconds := number(m[2])*60*60 + number(m[3])*60
		if m[1] == "-" {
			seconds = -seconds
		}
		return time.FixedZone("", seconds), s[len(m[0]):]
	}
	if m := zoneName().FindStringSubmatch(s); m != nil {
		if zone := namedZone(m[1], now); zone != nil {
			return zone, s[len(m[0]):]
		}
	}
	return nil, s
}

func namedZone(name string, now time.Time) *time.Location {
	// Abbreviations are ambiguous (CST, IST), so the observer's own comes first.
	if own, offset := now.Zone(); name == own {
		return time.FixedZone(own, offset)
	}
	if hours, ok := abbreviation(name); ok {
		return time.FixedZone(name, int(hours*60*60))
	}
	if place := region(name); place != "" {
		name = place
	} else if !strings.ContainsAny(name, "/5678") { // as in Europe/Paris or EST5EDT
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	return zone
}

// abbreviation gives the hours east of Greenwich that a name always stands for.
func abbreviation(name string) (float64, bool) {
	hours, ok := map[string]float64{
		"Z": 0, "UTC": 0, "utc": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
		"IST": 5.5, "ICT": 7, "WIB": 7, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
		"BRT": -3, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10,
	}[name]
	return hours, ok
}

// region gives the zone of a name that follows summer time.
func region(name string) string {
	return map[string]string{
		"pt": "America/Los_Angeles", "pacific": "America/Los_Angeles",
		"mt": "America/Denver", "mountain": "America/Denver",
		"ct": "America/Chicago", "central": "America/Chicago",
		"et": "America/New_York", "eastern": "America/New_York",
		"beijing": "Asia/Shanghai", "china": "Asia/Shanghai", "prc": "Asia/Shanghai",
		"singapore": "Asia/Singapore", "japan": "Asia/Tokyo", "israel": "Asia/Jerusalem",
		"poland": "Europe/Warsaw", "turkey": "Europe/Istanbul",
		"india": "Asia/Kolkata", "korea": "Asia/Seoul", "moscow": "Europe/Moscow", "british": "Europe/London",
		"western european": "Europe/Lisbon", "central european": "Europe/Paris", "eastern european": "Europe/Athens",
	}[strings.ToLower(name)]
}
