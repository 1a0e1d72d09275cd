fabia_sublayers(belief USES backend io UNITY
  ORDER common likelihood network execution inference training selection api)
