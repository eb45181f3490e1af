blueprint:
  name: pidetect visit to a phone
  description: >-
    Sends a camera's image of a visit to a phone as motion starts, and silently replaces it with the
    clearest one when motion ends.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    motion:
      name: Motion
      description: The camera's motion sensor, or that of one of its zones.
      selector:
        entity:
          filter: { integration: mqtt, domain: binary_sensor, device_class: motion }
    image:
      name: Last visit
      description: The same camera's image.
      selector:
        entity:
          filter: { integration: mqtt, domain: image }
    phone:
      name: Phone
      description: A device with the Home Assistant companion app.
      selector:
        device:
          filter: { integration: mobile_app }

# A new visit is announced at once, even while the last one's final image is awaited.
mode: restart

variables:
  motion: !input motion
  image: !input image

triggers:
  - trigger: state
    entity_id: !input motion
    from: "off"
    to: "on"

actions:
  - variables:
      began: "{{ as_timestamp(trigger.to_state.last_changed) }}"
      title: "{{ trigger.to_state.name }}"
      message: "A visit at {{ began | timestamp_custom('%H:%M:%S') }}"
      tag: "pidetect-{{ trigger.to_state.context.id }}"
      url: "/api/image_proxy/{{ image }}"
  - alias: Wait for this visit's image, which comes a second after its start
    wait_template: "{{ as_timestamp(states(image), 0) > began + 0.5 }}"
    timeout: 2
  - variables:
      first: "{{ states(image) }}"
  - domain: mobile_app
    type: notify
    device_id: !input phone
    title: "{{ title }}"
    message: "{{ message }}"
    data:
      image: "{{ url }}"
      tag: "{{ tag }}"
      ttl: 0
      priority: high
  - wait_template: "{{ not is_state(motion, 'on') }}"
  - alias: Wait out the two seconds that a camera leaves between images
    delay: 3
  - condition: template
    value_template: "{{ has_value(image) and states(image) != first }}"
  - domain: mobile_app
    type: notify
    device_id: !input phone
    title: "{{ title }}"
    message: "{{ message }}"
    data:
      image: "{{ url }}"
      tag: "{{ tag }}"
      alert_once: true
      push:
        interruption-level: passive
