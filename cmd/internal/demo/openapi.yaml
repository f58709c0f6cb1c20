openapi: 3.0.3
info: {title: Sample bookshop, version: "1"}
servers:
  - url: https://shop.demo.invalid
paths:
  /books:
    get:
      tags: [books]
      operationId: books.list
      summary: List the books
      parameters:
        - {name: author, in: query, description: Only books whose author's name holds this, schema: {type: string}}
        - {name: page, in: query, description: Five books to a page, schema: {type: integer, default: 1}}
      responses:
        "200":
          description: One page of books
          headers:
            Link: {schema: {type: string}}
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Book"}}
  /books/{id}:
    get:
      tags: [books]
      operationId: books.get
      summary: Get a book
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "200":
          description: The book
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Book"}
  /orders:
    get:
      tags: [orders]
      operationId: orders.list
      summary: List the orders
      responses:
        "200":
          description: All orders
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Order"}}
    post:
      tags: [orders]
      operationId: orders.create
      summary: Order a book
      description: Takes the copies out of stock.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Order"}
      responses:
        "201":
          description: The order
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Order"}
  /orders/{id}:
    delete:
      tags: [orders]
      operationId: orders.cancel
      summary: Cancel an order
      description: Puts the copies back in stock.
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "204": {description: Cancelled}
components:
  schemas:
    Book:
      type: object
      required: [id, title, author, stock]
      properties:
        id: {type: integer}
        title: {type: string}
        author: {type: string}
        stock: {type: integer, description: Copies left}
    Order:
      type: object
      required: [id, bookId, quantity]
      properties:
        id: {type: integer, readOnly: true}
        bookId: {type: integer}
        quantity: {type: integer}
