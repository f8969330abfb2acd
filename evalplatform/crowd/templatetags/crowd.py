from django import template

from evalplatform.crowd.money import in_words

register = template.Library()
register.filter("money", in_words)
