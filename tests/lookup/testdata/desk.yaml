openapi: 3.1.0
info: {title: Desk}
paths:
  /tickets:
    get:
      tags: [tickets]
      operationId: list
      summary: List tickets
      parameters:
        - {name: state, in: query, schema: {$ref: '#/components/schemas/State'}}
        - {name: expand, in: query, schema: {type: string, enum: [owner, queue]}}
      responses: {200: {content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Ticket'}}}}}}
    post:
      tags: [tickets]
      operationId: create
      summary: Create a ticket
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/NewTicket'}}}}
      responses: {201: {content: {application/json: {schema: {$ref: '#/components/schemas/Ticket'}}}}}
  /tickets/import:
    post:
      tags: [tickets]
      operationId: import
      summary: Import from a file
      requestBody:
        content:
          application/json:
            schema:
              required: [file, mapping, options]
              properties:
                file: {type: string, description: The content in base64.}
                mapping: {required: [column], properties: {column: {type: integer}, field: {type: string}}}
                options: {type: object, description: Needs a separator.}
                requester: {$ref: '#/components/schemas/Person'}
      responses: {201: {content: {application/json: {schema: {$ref: '#/components/schemas/Ticket'}}}}}
  /teams/{team}/macros:
    post: {tags: [teams], operationId: createMacro, summary: Create a macro}
  /users/{user}/macros:
    post: {tags: [users], operationId: createMacro, summary: Create a macro}
components:
  schemas:
    State: {type: string, enum: [open, closed]}
    Person: {properties: {name: {type: string}, pin: {type: string, writeOnly: true}}}
    Ticket: {properties: {id: {type: integer}, requester: {$ref: '#/components/schemas/Person'}, log: {$ref: '#/components/schemas/Log'}}}
    Log: {properties: {lines: {type: array}}}
    NewTicket:
      properties:
        agent: {type: string, description: "Deprecated: use agent_ids."}
        owner: {type: string, description: Who owns it. This field is deprecated.}
        agent_ids: {type: array, items: {type: integer}}
        legacy: {type: boolean, description: Deprecated queues are left out.}
        area_code: {type: integer}
        branch_code: {type: integer}
        cost_centre_code: {type: integer}
        country_code: {type: integer}
        language_code: {type: integer}
        product_code: {type: integer}
        region_code: {type: integer}
        billing_account_code: {type: integer}
        escalation_policy_code: {type: integer}
        satisfaction_survey_code: {type: integer}
        preferred_contact_hours: {type: integer}
        requester: {$ref: '#/components/schemas/Person'}
        custom: {type: object, properties: {a: {type: string}}, additionalProperties: true}
        state: {anyOf: [{$ref: '#/components/schemas/State'}, {type: 'null'}]}
        queue: {anyOf: [{$ref: '#/components/schemas/State'}, {type: string}]}
        parts:
          type: array
          items:
            oneOf:
              - properties: {kind: {enum: [text]}, text: {type: string}}
              - properties: {kind: {enum: [image]}, url: {type: string}}
        auto_reply_template: {type: boolean}
        service_level_tier: {type: string, enum: [normal, urgent]}
        short_subject_line: {type: string, description: Required unless there is a template.}
        title: {type: string}
