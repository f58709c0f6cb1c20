package console

import (
	"net/url"

	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func connectionPath(namespace string) string { return "/connections/" + url.PathEscape(namespace) }

type connectionList struct {
	Connections []admin.Connection
	Unused      []string
}

func (req *request) connections() (err error) {
	var list connectionList
	if list.Connections, list.Unused, err = req.admin.Connections(req.ctx); err != nil {
		return err
	}
	return req.show("connections", "Your accounts", list)
}

func (req *request) connectionInPath() (admin.Connection, error) {
	return req.admin.Connection(req.ctx, req.r.PathValue("name"), req.r.PathValue("mark"))
}

// connection is where a connect link leads.
func (req *request) connection() error {
	c, err := req.connectionInPath()
	if err != nil {
		return err
	}
	return req.show("connection", "Connect "+c.Source, c)
}

func (req *request) saveOwnKeys() error {
	c, err := req.connectionInPath()
	if err != nil {
		return err
	}
	keys := map[string]string{}
	for _, name := range c.Secrets {
		keys[name] = req.field("key:" + name)
	}
	if err := req.admin.Connect(req.ctx, c.Source, keys, req.r.PostForm["origin"]); err != nil {
		return req.retry(err, (*request).connection)
	}
	return req.done(connectionPath(c.Source), "Saved your key for %s. Your scripts can use it now.", c.Source)
}

func (req *request) startOwnLogin() error {
	c, err := req.connectionInPath()
	if err != nil {
		return err
	}
	return req.offerLogin(login{Source: c.Source, Own: true}, c.Origins)
}

func (req *request) disconnect() error {
	name := req.r.PathValue("name")
	if err := req.admin.Disconnect(req.ctx, name); err != nil {
		return req.retry(err, (*request).connection)
	}
	return req.done(connectionPath(name), "Deleted what you had given for %s. Only its provider can revoke it.", name)
}

func (req *request) removeOwnKey() error {
	if err := req.admin.Own().RemoveSecret(req.ctx, req.field("which")); err != nil {
		return req.retry(err, (*request).connections)
	}
	return req.done("/connections", "Deleted your key `%s`.", req.field("which"))
}
