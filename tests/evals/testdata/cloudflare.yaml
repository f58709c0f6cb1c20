# A small API with Cloudflare's paths and envelope, written for these tests.
openapi: 3.0.3
info: {title: A Cloudflare-shaped API, version: "4"}
servers: [{url: "https://api.cloudflare.com/client/v4"}]
paths:
  /accounts:
    get:
      tags: [Accounts]
      operationId: accounts-list
      summary: List accounts
      parameters: [$ref: "#/components/parameters/page", $ref: "#/components/parameters/per_page"]
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AccountsResponse"}}}}}
  /zones:
    get:
      tags: [Zones]
      operationId: zones-list
      summary: List zones
      parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/status", $ref: "#/components/parameters/page", $ref: "#/components/parameters/per_page"]
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ZonesResponse"}}}}}
  /zones/{zone_id}:
    parameters: [$ref: "#/components/parameters/zone_id"]
    get:
      tags: [Zones]
      operationId: zones-get
      summary: Get a zone
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ZoneResponse"}}}}}
    delete:
      tags: [Zones]
      operationId: zones-delete
      summary: Delete a zone
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ZoneResponse"}}}}}
  /zones/{zone_id}/dns_records:
    parameters: [$ref: "#/components/parameters/zone_id"]
    get:
      tags: [DNS Records]
      operationId: dns-records-list
      summary: List a zone's DNS records
      parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/type", $ref: "#/components/parameters/page", $ref: "#/components/parameters/per_page"]
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RecordsResponse"}}}}}
    post:
      tags: [DNS Records]
      operationId: dns-records-create
      summary: Create a DNS record
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewRecord"}}}}
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RecordResponse"}}}}}
  /zones/{zone_id}/dns_records/{dns_record_id}:
    parameters: [$ref: "#/components/parameters/zone_id", $ref: "#/components/parameters/dns_record_id"]
    get:
      tags: [DNS Records]
      operationId: dns-records-get
      summary: Get a DNS record
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RecordResponse"}}}}}
    patch:
      tags: [DNS Records]
      operationId: dns-records-edit
      summary: Update some fields of a DNS record
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}}
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RecordResponse"}}}}}
    put:
      tags: [DNS Records]
      operationId: dns-records-overwrite
      summary: Overwrite a DNS record
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewRecord"}}}}
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RecordResponse"}}}}}
    delete:
      tags: [DNS Records]
      operationId: dns-records-delete
      summary: Delete a DNS record
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/RecordResponse"}}}}}
  /accounts/{account_id}/workers/scripts:
    parameters: [$ref: "#/components/parameters/account_id"]
    get:
      tags: [Worker Scripts]
      operationId: worker-scripts-list
      summary: List Workers
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/ScriptsResponse"}}}}}
  /accounts/{account_id}/workers/scripts/{script_name}:
    parameters: [$ref: "#/components/parameters/account_id", $ref: "#/components/parameters/script_name"]
    delete:
      tags: [Worker Scripts]
      operationId: worker-scripts-delete
      summary: Delete a Worker
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EmptyResponse"}}}}}
  /accounts/{account_id}/storage/kv/namespaces:
    parameters: [$ref: "#/components/parameters/account_id"]
    get:
      tags: [Workers KV]
      operationId: workers-kv-list-namespaces
      summary: List namespaces
      parameters: [$ref: "#/components/parameters/page", $ref: "#/components/parameters/per_page"]
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NamespacesResponse"}}}}}
    post:
      tags: [Workers KV]
      operationId: workers-kv-create-namespace
      summary: Create a namespace
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewNamespace"}}}}
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NamespaceResponse"}}}}}
  /accounts/{account_id}/storage/kv/namespaces/{namespace_id}:
    parameters: [$ref: "#/components/parameters/account_id", $ref: "#/components/parameters/namespace_id"]
    get:
      tags: [Workers KV]
      operationId: workers-kv-get-namespace
      summary: Get a namespace
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NamespaceResponse"}}}}}
    put:
      tags: [Workers KV]
      operationId: workers-kv-rename-namespace
      summary: Rename a namespace
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewNamespace"}}}}
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/NamespaceResponse"}}}}}
    delete:
      tags: [Workers KV]
      operationId: workers-kv-remove-namespace
      summary: Remove a namespace and its keys
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EmptyResponse"}}}}}
  /accounts/{account_id}/storage/kv/namespaces/{namespace_id}/values/{key_name}:
    parameters: [$ref: "#/components/parameters/account_id", $ref: "#/components/parameters/namespace_id", $ref: "#/components/parameters/key_name"]
    delete:
      tags: [Workers KV]
      operationId: workers-kv-delete-value
      summary: Delete a key and its value
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EmptyResponse"}}}}}
  /accounts/{account_id}/d1/database:
    parameters: [$ref: "#/components/parameters/account_id"]
    get:
      tags: [D1]
      operationId: d1-list-databases
      summary: List D1 databases
      parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/page", $ref: "#/components/parameters/per_page"]
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/DatabasesResponse"}}}}}
    post:
      tags: [D1]
      operationId: d1-create-database
      summary: Create a D1 database
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewDatabase"}}}}
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/DatabaseResponse"}}}}}
  /accounts/{account_id}/d1/database/{database_id}:
    parameters: [$ref: "#/components/parameters/account_id", $ref: "#/components/parameters/database_id"]
    get:
      tags: [D1]
      operationId: d1-get-database
      summary: Get a D1 database
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/DatabaseResponse"}}}}}
    delete:
      tags: [D1]
      operationId: d1-delete-database
      summary: Delete a D1 database
      responses: {"200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/EmptyResponse"}}}}}
components:
  parameters:
    account_id: {name: account_id, in: path, required: true, schema: {type: string}}
    zone_id: {name: zone_id, in: path, required: true, schema: {type: string}}
    dns_record_id: {name: dns_record_id, in: path, required: true, schema: {type: string}}
    script_name: {name: script_name, in: path, required: true, schema: {type: string}}
    namespace_id: {name: namespace_id, in: path, required: true, schema: {type: string}}
    key_name: {name: key_name, in: path, required: true, schema: {type: string}}
    database_id: {name: database_id, in: path, required: true, schema: {type: string}}
    name: {name: name, in: query, description: The whole name, schema: {type: string}}
    status: {name: status, in: query, schema: {type: string, enum: [pending, active, moved]}}
    type: {name: type, in: query, schema: {$ref: "#/components/schemas/RecordType"}}
    page: {name: page, in: query, schema: {type: integer, minimum: 1, default: 1}}
    per_page: {name: per_page, in: query, schema: {type: integer, minimum: 5, maximum: 100, default: 20}}
  schemas:
    Account: {type: object, properties: {id: {type: string}, name: {type: string}}}
    Zone: {type: object, properties: {id: {type: string}, name: {type: string}, status: {type: string}}}
    Script: {type: object, properties: {id: {type: string, description: The script's name}, modified_on: {type: string}}}
    Namespace: {type: object, properties: {id: {type: string}, title: {type: string}}}
    NewNamespace: {type: object, required: [title], properties: {title: {type: string}}}
    Database: {type: object, properties: {uuid: {type: string}, name: {type: string}, file_size: {type: integer, description: In bytes}}}
    NewDatabase: {type: object, required: [name], properties: {name: {type: string}}}
    RecordType: {type: string, enum: [A, AAAA, CNAME, MX, TXT]}
    Record:
      type: object
      properties:
        id: {type: string, readOnly: true}
        type: {$ref: "#/components/schemas/RecordType"}
        name: {type: string}
        content: {type: string}
        ttl: {type: integer, description: "In seconds, or 1 for automatic"}
        proxied: {type: boolean}
    NewRecord:
      allOf: [$ref: "#/components/schemas/Record", required: [type, name, content]]
    EmptyResponse:
      type: object
      properties:
        success: {type: boolean}
        errors: {type: array, items: {type: object, properties: {code: {type: integer}, message: {type: string}}}}
    PageResponse:
      allOf:
        - $ref: "#/components/schemas/EmptyResponse"
        - properties:
            result_info:
              type: object
              properties: {page: {type: integer}, per_page: {type: integer}, total_count: {type: integer}, total_pages: {type: integer}}
    AccountsResponse:
      allOf:
        - $ref: "#/components/schemas/PageResponse"
        - properties: {result: {type: array, items: {$ref: "#/components/schemas/Account"}}}
    ZonesResponse:
      allOf:
        - $ref: "#/components/schemas/PageResponse"
        - properties: {result: {type: array, items: {$ref: "#/components/schemas/Zone"}}}
    ZoneResponse:
      allOf:
        - $ref: "#/components/schemas/EmptyResponse"
        - properties: {result: {$ref: "#/components/schemas/Zone"}}
    RecordsResponse:
      allOf:
        - $ref: "#/components/schemas/PageResponse"
        - properties: {result: {type: array, items: {$ref: "#/components/schemas/Record"}}}
    RecordResponse:
      allOf:
        - $ref: "#/components/schemas/EmptyResponse"
        - properties: {result: {$ref: "#/components/schemas/Record"}}
    ScriptsResponse:
      allOf:
        - $ref: "#/components/schemas/PageResponse"
        - properties: {result: {type: array, items: {$ref: "#/components/schemas/Script"}}}
    NamespacesResponse:
      allOf:
        - $ref: "#/components/schemas/PageResponse"
        - properties: {result: {type: array, items: {$ref: "#/components/schemas/Namespace"}}}
    NamespaceResponse:
      allOf:
        - $ref: "#/components/schemas/EmptyResponse"
        - properties: {result: {$ref: "#/components/schemas/Namespace"}}
    DatabasesResponse:
      allOf:
        - $ref: "#/components/schemas/PageResponse"
        - properties: {result: {type: array, items: {$ref: "#/components/schemas/Database"}}}
    DatabaseResponse:
      allOf:
        - $ref: "#/components/schemas/EmptyResponse"
        - properties: {result: {$ref: "#/components/schemas/Database"}}
