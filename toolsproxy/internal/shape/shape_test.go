package shape

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// text writes a shape much as TypeScript would, with * for keys that are data.
func (s *Shape) text() string {
	if s == nil {
		return "?"
	}
	var parts, members []string
	for _, f := range s.Fields {
		members = append(members, f.Name+map[bool]string{true: "?"}[f.Optional]+":"+f.text())
	}
	if s.Values != nil {
		members = append(members, "*:"+s.Values.text())
	}
	for i, name := range []string{"string", "number", "boolean", "{" + strings.Join(members, ",") + "}", "[" + s.Items.text() + "]", "null"} {
		if s.Kinds&(1<<i) != 0 {
			parts = append(parts, name)
		}
	}
	return strings.Join(parts, "|")
}

func TestWhatIsLearnt(t *testing.T) {
	for answers, want := range map[string]string{
		`[{"id":1,"tag":"a"},{"id":2,"note":null},{"id":"x","note":"n"}]`:            `[{id:string|number,tag?:string,note?:string|null}]`,
		`{"line1":"a","sha256":"b","@odata.nextLink":"c","_links":{},"HTMLUrl":"d"}`: `{line1:string,sha256:string,@odata.nextLink:string,_links:{},HTMLUrl:string}`,
		`{"admin":true,"push":true,"pull":false}`:                                    `{admin:boolean,push:boolean,pull:boolean}`,
		`{"created_by":{"login":"ann"},"items":[]}`:                                  `{created_by:{login:string},items:[?]}`,
		`{"data":{"id":"7"}} null`:                                                   `{data:{id:string}}|null`,
		`{"head":{"ref":"a"},"base":{"ref":"b"}}`:                                    `{head:{ref:string},base:{ref:string}}`,
		`{"address":{"address_line_1":"a","city":"b"}}`:                              `{address:{address_line_1:string,city:string}}`,
		`{"pricePerUnit":{"amount":1,"currency":"a"},"user_settings":{"theme":"a"}}`: `{pricePerUnit:{amount:number,currency:string},user_settings:{theme:string}}`,
		`{"result":"a"} {"error":"b"}`:                                               `{result?:string,error?:string}`,
		// Keys that are data.
		`{"salaries":{"jane":1,"john_smith":2},"channels":{"layoffs-march":[]},"owner":{"AcmeCorp":1}}`: `{salaries:{*:number},channels:{*:[?]},owner:{*:number}}`,
		`{"cus_NffrFeUfNV":1}`:                                                             `{*:number}`,
		`{"ann@example.test":1}`:                                                           `{*:number}`,
		`{"2026-01-02":[1],"total":3}`:                                                     `{total:number,*:[number]}`,
		`{"cus_9s6XKzkNRiz8i3":1,"ann":2}`:                                                 `{*:number}`,
		`{"U02ABCDEF":1} {"PROJ-12":1} {"xKqTzPwLmN":1}`:                                   `{*:number}`,
		`{"byUser":{"ann":1},"count_per_team":{"red":2}}`:                                  `{byUser:{*:number},count_per_team:{*:number}}`,
		`{"ann":{"age":1,"city":"a"},"bo":{"age":2,"city":"b"},"cy":{"age":3,"city":"c"}}`: `{*:{age:number,city:string}}`,
		`{"users":{"ann":{"login":"ann"}},"ok":true}`:                                      `{users:{*:{login:string}},ok:boolean}`,
		`{"ann":1} {"bo":2} {"cy":3}`:                                                      `{*:number}`,
		`{"ann":[{"n":1}],"bo":[{"n":2}],"cy":[{"n":3}]} {"di":[]}`:                        `{*:[{n:number}]}`,
	} {
		var learnt *Shape
		for answer := range strings.FieldsSeq(answers) {
			learnt = Merge(learnt, Of([]byte(answer)))
		}
		if got := learnt.text(); got != want {
			t.Errorf("%s\n got %s\nwant %s", answers, got, want)
		}
	}
}

func TestAShapeIsBounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var value func(depth int) any
	value = func(depth int) any {
		if depth == 0 || random.IntN(3) == 0 {
			return []any{1, "a", true}[random.IntN(3)]
		}
		object := map[string]any{"id": 1}
		for range 8 {
			object[fmt.Sprintf("%ca%co", 'a'+random.IntN(26), 'a'+random.IntN(26))] = value(depth - 1)
		}
		return []any{object}
	}
	var learnt *Shape
	for range 30 {
		answer, _ := json.Marshal(value(4)) // it is plain data
		if learnt = Merge(learnt, Of(answer)); learnt.count() > maxFields {
			t.Fatalf("it has %d fields", learnt.count())
		}
	}
	if learnt.count() == 0 {
		t.Error("nothing was learnt")
	}
}

func FuzzOf(f *testing.F) {
	f.Add([]byte(`{"a":[{"id":"a"},null],"byX":{"b":{"name":"b"}},"1":2}`), []byte(`[[[[[[[[[[{"a":1,"a":2}]]]]]]]]]]`))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		learnt := Merge(Of(first), Of(second))
		if json.Valid(first) && len(first) < 5000 && learnt == nil {
			t.Fatal("valid JSON gave no shape")
		}
		stored, err := json.Marshal(learnt)
		if err != nil || decode(stored).text() != learnt.text() || learnt.count() > maxFields {
			t.Fatalf("%s doesn't come back whole: %v", stored, err)
		}
		learnt.Schema()
	})
}
