openapi: 3.0.3
info: {title: Status page, version: "1"}
servers: [{url: "https://status.example.com/v1"}]
paths:
  /incidents:
    get:
      operationId: listIncidents
      summary: List incidents
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [open, resolved]}}
      responses:
        "200":
          description: The incidents
          content:
            application/json:
              schema:
                type: array
                items: {type: object, properties: {id: {type: string}, state: {type: string}, title: {type: string}}}
