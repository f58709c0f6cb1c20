package condition

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/dotcall/dotcall/sources"
)

// adapter converts the items of a list as they are read.
type adapter struct{}

func (adapter) NativeToValue(value any) ref.Val {
	if v, ok := value.(sources.Value); ok {
		return valueOf(v)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

func valueOf(v sources.Value) ref.Val {
	switch v.Kind {
	case sources.Bool:
		return types.Bool(v.Text == "true")
	case sources.Number:
		return number(v.Text)
	case sources.String:
		return types.String(v.Text)
	case sources.Array:
		return types.NewDynamicList(adapter{}, v.Items)
	case sources.Object:
		return &object{members: v.Members}
	case sources.Bytes:
		return types.Bytes(v.Blob.Data)
	}
	return types.NullValue
}

func number(text string) ref.Val {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(n)
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return types.Uint(n)
	}
	n, _ := strconv.ParseFloat(text, 64) // out of range gives infinity
	return types.Double(n)
}

// An object is a map in which a name can't be read if the call has it twice, or in another spelling.
// Many APIs take Private for private, user_id for userId, and filter[state] for a part of filter.
type object struct {
	members   []sources.Member
	spellings map[string][]int // indices of members, by the folded name and by each of its beginnings
	values    map[int]ref.Val
}

func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

func (o *object) Find(key ref.Val) (ref.Val, bool) {
	name, isText := key.(types.String)
	if !isText {
		return types.NewErr("a name must be a string"), false
	}
	if o.spellings == nil {
		o.spellings, o.values = map[string][]int{}, map[int]ref.Val{}
		for i, member := range o.members {
			folded := foldName(member.Name)
			o.spellings[folded] = append(o.spellings[folded], i)
			if end := strings.IndexAny(folded, "[."); end > 0 {
				o.spellings[folded[:end]] = append(o.spellings[folded[:end]], i)
			}
		}
	}
	found := o.spellings[foldName(string(name))]
	switch {
	case len(found) == 0:
		return nil, false
	case len(found) > 1:
		return types.NewErr("%s is given twice, so its value isn't certain", name), false
	case o.members[found[0]].Name != string(name):
		return types.NewErr("%s is given in another spelling", name), false
	}
	i := found[0]
	if o.values[i] == nil {
		o.values[i] = valueOf(o.members[i].Value)
	}
	return o.values[i], true
}

func (o *object) Get(key ref.Val) ref.Val {
	if value, _ := o.Find(key); value != nil {
		return value
	}
	return types.NewErr("no such key: %v", key)
}

func (o *object) Contains(key ref.Val) ref.Val {
	value, found := o.Find(key)
	if value != nil && !found {
		return value
	}
	return types.Bool(found)
}

func (o *object) Iterator() traits.Iterator {
	names := make([]string, len(o.members))
	for i, member := range o.members {
		names[i] = member.Name
	}
	return types.NewStringList(adapter{}, names).Iterator()
}

func (o *object) Size() ref.Val               { return types.Int(len(o.members)) }
func (o *object) Equal(other ref.Val) ref.Val { return equal(o, other) }
func (o *object) Type() ref.Type              { return types.MapType }
func (o *object) Value() any                  { return o.members }

func (o *object) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return types.MapType
	}
	return types.NoSuchOverloadErr()
}

func (o *object) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }
