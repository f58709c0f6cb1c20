package console

// A Client is one MCP client, with its configuration for each way to reach dotcall.
type Client struct {
	Name, Title, File string
	Stdio, HTTP       string
}

type connectView struct {
	Clients []Client
	Chosen  Client
	URL     string
}

func (v *visit) connect() error {
	view := connectView{URL: v.origin() + "/mcp"}
	view.Clients = v.Clients(view.URL)
	for i, client := range view.Clients {
		if i == 0 || client.Name == v.query("client") {
			view.Chosen = client
		}
	}
	return v.show("connect", "Connect", view)
}
